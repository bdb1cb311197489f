"""From rows, records and lines to documents."""
