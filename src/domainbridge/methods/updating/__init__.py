"""A default model for a new batch, from the fitted one alone: source-free, continual adaptation."""
