"""The questions that take a new operator to a working bot."""
