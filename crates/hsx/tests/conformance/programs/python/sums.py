# Adds 3, 2 and 1 to `total` in a loop, then sums them again by recursion.
total = 0  # <first>
i, table = 3, [10, 20, 30, 40]  # <second>


def sum(n):
    if n == 0:  # <body>
        return 0
    rest = sum(n - 1)  # <recursion>
    rest = rest + n  # <after recursion>
    return rest


while True:
    more = total + i  # <loop>
    total = more  # <store>
    i = i - 1
    if i == 0:  # <loop end>
        break  # <loop exit>
# <no code>
count = 3  # <after loop>
again = sum(count)  # <call>
print("done")  # <after call>
raise SystemExit(total + again)
