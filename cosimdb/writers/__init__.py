"""Write answers, rows and exports, for terminals, programs and spreadsheets."""
