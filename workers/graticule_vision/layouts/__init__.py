"""Works out what the files of an upload say about its images."""
