"""Training learned colour spaces."""
