"""Person × ad recommenders, and how they are measured."""
