"""What unlabelled texts teach: co-similar words, and the words of their best guesses."""
