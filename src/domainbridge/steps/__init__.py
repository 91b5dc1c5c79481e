"""The row maps that fitted models are made of, each under its name in the model file."""
