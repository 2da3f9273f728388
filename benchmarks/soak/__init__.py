"""The real service, left alone for fourteen compressed days while things around it fail."""
