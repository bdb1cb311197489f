"""From tables, trees, lines and SKOS to categories, and crosswalks between editions."""
