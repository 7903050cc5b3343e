"""The tables and sentences that describe a study. Nothing here fits a model."""
