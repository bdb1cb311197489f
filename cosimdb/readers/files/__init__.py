"""From bytes to rows and values. Nothing here knows of documents or categories."""
