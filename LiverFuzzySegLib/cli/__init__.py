"""The `liverfuzzyseg` command. Each subcommand imports the library only when it runs."""
