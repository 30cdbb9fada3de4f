"""From public corpora to the shipped models and the tables of the docs. README.md has the stages."""
