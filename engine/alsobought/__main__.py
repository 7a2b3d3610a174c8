"""`python -m alsobought` is the command too."""

from alsobought.command import main

main()
