"""The sources of evidence about a document. `signal.py` says what each must provide."""
