"""Array code that knows no options."""
