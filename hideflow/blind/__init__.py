"""OPT3 and OPT4: mappings that hide every secret, chosen without seeing one."""
