"""What every release drew, and what that means for the next one."""
