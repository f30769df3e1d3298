#!lua name=bench
-- What Redis has no command for. A sorted set's scores are ids.

local function between(keys, bounds)
    return redis.call('ZRANGE', keys[1], bounds[1], bounds[2], 'BYSCORE')
end

local function sorted(values)
    table.sort(values)
    return values
end

-- A payer's list holds "PAYEE,ID,AMOUNT", where PAYEE is the account's key of 14 characters.
redis.register_function('join', function(keys)
    local rows, payees = redis.call('LRANGE', keys[1], 0, -1), {}
    for i, row in ipairs(rows) do payees[i] = row:sub(1, 14) end
    for i, account in ipairs(redis.call('MGET', unpack(payees))) do
        rows[i] = rows[i]:sub(16) .. ',' .. account:sub(-40)
    end
    return rows
end)

-- A member is "K.ID", since members must differ.
redis.register_function('mix_sum', function(keys, bounds)
    local sum = 0
    for _, member in ipairs(between(keys, bounds)) do sum = sum + math.floor(member) end
    return sum
end)

redis.register_function('mix_order', function(keys, bounds)
    return sorted(between(keys, bounds))
end)
