# The sample package as a one-shot command, as far as that protocol goes.
use strict;
use warnings;
use JSON::PP;
use MIME::Base64;

my $json = JSON::PP->new->utf8;
my (undef, $ask, $settings) = map { $json->decode($_) } <STDIN>;
my $text = $ask->{text};

sub add { open my $file, '>>', $_[0] or die; print $file $_[1] }

sub linger {
    add("$text/started", 'x');
    select undef, undef, undef, 0.002 until -e "$text/go";
    return { text => 'done' };
}

my %skills = (
    echo => sub { +{ text => $text } },
    fail => sub { +{ text => 5 } },
    hang => \&linger,
    block => \&linger,
    append => sub { add($text, 'x'); +{ text => 'written' } },
    repeat => sub {
        my $file = $ask->{file};
        my $bytes = $file->{path} ? do { local (@ARGV, $/) = $file->{path}; <> } : decode_base64($file->{base64});
        add("$ENV{TMPDIR}/out", $bytes x $ask->{times});
        return { file => { name => $file->{name}, ref => 'out' }, folder => "$ENV{TMPDIR}/out" };
    },
    login => sub {
        warn "using $settings->{token}\n";
        print "$settings->{token} was refused" and exit 4 if $text;
        return { text => "$settings->{user}:" . reverse $settings->{token} };
    },
);
print $json->encode($skills{ $ENV{SKILL_NAME} }->());
