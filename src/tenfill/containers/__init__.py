"""Turn the user's data into the bare arrays that the numerical core takes, and back."""
