-- It should print 27, but one of its lines is wrong.
local prices = { tea = 3, cake = 5, soup = 4 }

local function cost(entry)
  return prices[entry.item] * entry.count
end

local function total(order)
  local sum = 0
  for index = 2, #order do
    sum = sum + cost(order[index])
  end
  return sum
end

print(total { { item = "tea", count = 3 }, { item = "cake", count = 2 }, { item = "soup", count = 2 } })
