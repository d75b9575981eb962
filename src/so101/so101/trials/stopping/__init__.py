"""The rules of stopping, tried on one virtual arm through any mix of commands and mishaps."""
