"""What a study's scores support: statistics, sentences, tables, figures and the report."""
