"""What a saved model is made of. The service fits with these same parts.

A model file holds the names of these modules and classes, so none may be renamed once released.
"""
