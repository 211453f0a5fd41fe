enum standing { OPEN, OVERDRAWN = 4 };

struct account {
    long long balance;
    enum standing standing;
    unsigned entries : 3;
    int direction : 2;
    short history[3];
    double rate;
} accounts[2] = {{100, .rate = 0.5}, {5000000000, .rate = 1.25}};

static void book(struct account *account, int amount) {
    account->balance += amount * account->rate;
    account->history[account->entries++] = amount;
    account->direction = amount < 0 ? -1 : 1;
    if (account->balance < 0)
        account->standing = OVERDRAWN;
}

int main(void) {
    book(&accounts[0], 30);
    book(&accounts[1], -8);
    book(&accounts[0], -400);
    book(&accounts[0], 2);
    return accounts[0].standing;
}
