"""What the linear, naive Bayes and neighbours engines share. None of them refits each fold."""
