"""The sub-commands of `condyle`, each with `add_arguments(parser)` and `run(arguments)`."""
