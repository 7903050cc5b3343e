"""Files in, a study or a predictions table out."""
