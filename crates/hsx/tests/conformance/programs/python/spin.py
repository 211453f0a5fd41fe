# Never ends, and never stops printing.
while True:
    print("tick")  # <loop>
