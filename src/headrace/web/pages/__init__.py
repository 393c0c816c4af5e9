"""One module for each page, with the changes that it can ask for."""
