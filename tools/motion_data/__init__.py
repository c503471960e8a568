"""Motion capture files, conformed to the Solocap body."""
