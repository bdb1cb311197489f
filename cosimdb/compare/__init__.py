"""Other ways to classify, to compare on the same documents."""
