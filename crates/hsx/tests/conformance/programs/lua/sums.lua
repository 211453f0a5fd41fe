-- Adds 3, 2 and 1 to `total` in a loop, then sums them again by recursion.
total = 0 -- <first>
local i, table = 3, { 10, 20, 30, 40 } -- <second>

local function sum(n)
  if n == 0 then -- <body>
    return 0
  end
  local rest = sum(n - 1) -- <recursion>
  rest = rest + n -- <after recursion>
  return rest
end

repeat
  local more = total + i -- <loop>
  total = more -- <store>
  i = i - 1
until i == 0 -- <loop end>
-- <no code>
local count = 3 -- <after loop>
local again = sum(count) -- <call>
print("done") -- <after call>
os.exit(total + again)
