"""The pages. They call the same use cases as the API, with the same permissions."""
