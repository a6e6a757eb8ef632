"""Pure functions of scores and labels."""
