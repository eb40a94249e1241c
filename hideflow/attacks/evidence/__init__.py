"""What attackers work from. `written`, `mapped` and `merged` each read a file into a `Sight`."""
