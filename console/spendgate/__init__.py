"""What a person runs: the console, the commands, the installer and the audit."""
