"""Tables, connections and paging."""
