"""The rooms and Zones that listeners and voices are in, and which reverbs they feed."""
