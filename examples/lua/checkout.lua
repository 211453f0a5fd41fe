-- Prices two orders. Members get 10% off, but the guest gets that too.
local usual_terms = { discount = 0, shipping = 5 }

local function terms_for(order)
  local terms = usual_terms
  if order.is_member then
    terms.discount = 10
  end
  return terms
end

local function price(order)
  local terms = terms_for(order)
  local rebate = order.amount * terms.discount // 100
  return order.amount - rebate + terms.shipping
end

local orders = {
  { name = "member", amount = 200, is_member = true },
  { name = "guest", amount = 100 },
}
for _, order in ipairs(orders) do
  print(order.name, price(order))
end
