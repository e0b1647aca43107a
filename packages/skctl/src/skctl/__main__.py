"""`python -m skctl`."""

from skctl import main

main()
