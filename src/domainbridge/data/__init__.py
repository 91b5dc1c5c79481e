"""The domains of one problem, their labels, and what is predicted."""
