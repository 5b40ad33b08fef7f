"""Tables and plots of models and their runs."""
