"""From the user's columns to features that a method can work on."""
