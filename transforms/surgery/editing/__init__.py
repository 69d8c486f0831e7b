"""What every kind of surgery stands on: editing the interface, and inferring the types again."""
