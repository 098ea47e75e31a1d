"""Programs that run in the virtual environment of requirements/models.txt."""
