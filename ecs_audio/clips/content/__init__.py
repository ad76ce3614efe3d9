"""What a clip holds, and the sources that voices play it from: resident, streamed or fed."""
