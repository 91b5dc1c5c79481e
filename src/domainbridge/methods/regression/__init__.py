"""The methods that predict a number."""
