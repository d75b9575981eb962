"""What `so101 demo` shows, on the virtual arm."""
