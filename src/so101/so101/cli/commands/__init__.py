"""One module per `so101` command; each exports a function or Typer group named `command`."""
