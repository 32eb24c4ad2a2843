"""The Gopher, C4 and FineWeb rules, for people who come from datatrove. Start with `rule_set`, then read `measures`."""
